// Fills a database on disk, asks it many kinds of question, and prints every row.

#include <stdio.h>

#include "sqlite3.h"

static const char *const statements[] = {
    "pragma journal_mode = wal",
    "create table people(id integer primary key, name text not null unique, city int, height real, photo blob)",
    "create table orders(person references people, amount int check (amount >= 0), day text)",
    "create table log(entry)",
    "create trigger note after delete on people begin insert into log values ('left: ' || old.name); end",
    "with recursive n(i) as (values (1) union all select i + 1 from n where i < 5000) "
    "insert into people select i, printf('p%05d', i * 7919 % 10007), i * i % 37, 1.5 + i % 53 / 97.0, zeroblob(i % 300) "
    "from n",
    "insert into orders select id, id * 104729 % 1000, date('2020-01-01', '+' || (id * 31 % 1500) || ' days') "
    "from people, (values (1), (2), (3)) where id % column1 = 0",
    "create index by_day on orders(day, amount)",
    "analyze",
    "select count(*), sum(length(photo)), min(name), max(name), round(avg(height), 9) from people",
    "select city, count(*), total(amount) from people join orders on person = id group by city having count(*) > 300",
    "select name, rank() over w, sum(height) over w from people where id < 40 window w as (partition by city % 3 "
    "order by name)",
    "select strftime('%Y-%m', day) m, max(amount), count(distinct person) from orders where day like '2021%' group by m",
    "select name from people where name glob 'p00[1-2]?7' and id not in (select person from orders where amount < 99) "
    "order by name desc",
    "select city from people intersect select amount from orders except select 4 order by 1",
    "begin",
    "delete from people where id % 3 = 0",
    "rollback",
    "delete from people where id % 1000 = 0",
    "update people set height = height * 1e10, name = upper(name) where city = 9",
    "insert into people(id, name) values (1, 'x') on conflict(id) do update set city = -1 returning id, city, height",
    "insert into orders values (1, -5, null)",
    "selekt 1",
    "select * from log",
    "select json_group_object(key, type), json_extract('{\"a\": [1, 2.5e3]}', '$.a[1]') "
    "from json_each('{\"x\": 1, \"y\": [null], \"z\": \"\\u00e9\"}')",
    "select 9223372036854775807 + 1, -7 / 2, 1e308 * 10, 0.1 + 0.2, cast('12.5e1x' as real), hex('né'), 1 << 62, "
    "quote(x'00ff'), printf('%.20g|%,d|%-6s|%x', 1.0 / 3, 1234567, 'ab', 255), julianday('2000-02-29 12:34:56')",
    "vacuum",
    "pragma integrity_check",
    "pragma page_count",
};

static int print_row(void *context, int count, char **values, char **names) {
    for (int column = 0; column < count; column++)
        printf("%s%c", values[column] ? values[column] : "NULL", column + 1 < count ? '|' : '\n');
    return 0;
}

int main(void) {
    sqlite3 *database;
    if (sqlite3_open("test.db", &database) != SQLITE_OK)
        return 1;
    for (size_t index = 0; index < sizeof statements / sizeof *statements; index++)
        if (sqlite3_exec(database, statements[index], print_row, NULL, NULL) != SQLITE_OK)
            printf("statement %zu: %s\n", index, sqlite3_errmsg(database));
    return sqlite3_close(database);
}
