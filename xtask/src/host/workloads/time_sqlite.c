// Fills a database in memory, then runs many small statements, joins, groups, sorts, updates and deletions.

#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static sqlite3 *database;
static unsigned hash;

static int note_row(void *context, int count, char **values, char **names) {
    for (int column = 0; column < count; column++)
        for (const char *letter = values[column] ? values[column] : "NULL"; *letter; letter++)
            hash = hash * 31 + *letter;
    return 0;
}

static void run(const char *statement) {
    if (sqlite3_exec(database, statement, note_row, NULL, NULL) != SQLITE_OK) {
        printf("%s: %s\n", statement, sqlite3_errmsg(database));
        exit(1);
    }
}

static const char *const reports[] = {
    "create index by_person on orders(person, amount)",
    "select city, count(*), sum(amount) from people join orders on person = id group by city order by 3",
    "select name from people where name like '%7_1%' order by height desc, name",
    "select person, sum(amount) over (partition by person % 50 order by rowid) from orders where amount < 200",
    "select count(distinct substr(note, 1, 6)), max(length(note)) from orders",
    "update orders set amount = amount * 2, note = note || 'x' where person % 3 = 0",
    "delete from orders where person in (select id from people where city < 12)",
    "pragma integrity_check",
};

int main(void) {
    if (sqlite3_open(":memory:", &database) != SQLITE_OK)
        return 1;
    run("create table people(id integer primary key, name text unique, city int, height real);"
        "create table orders(person int, amount int, note text); begin");
    sqlite3_stmt *insert;
    sqlite3_prepare_v2(database, "insert into orders values (?1 % 20000, ?1 % 997, printf('%x', ?1))", -1, &insert, 0);
    for (unsigned row = 0; row < 120000; row++) {
        sqlite3_bind_int(insert, 1, row * 2654435761u >> 1);
        if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert) != SQLITE_OK)
            return 1;
    }
    char text[200];
    for (int id = 0; id < 20000; id++) {
        snprintf(text, sizeof text, "insert into people values (%d, 'p%d', %d, 1.5 + %d / 97.0)", id, id * 7919 % 100003,
                 id * id % 37, id % 53);
        run(text);
        snprintf(text, sizeof text, "select name, city from people where id between %d and %d", id / 2, id / 2 + 5);
        run(text);
    }
    run("commit");
    for (size_t index = 0; index < sizeof reports / sizeof *reports; index++) {
        run(reports[index]);
        printf("%08x\n", hash);
    }
    return sqlite3_finalize(insert) || sqlite3_close(database);
}
