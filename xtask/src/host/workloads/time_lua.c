// Runs calls, loops over floats and arrays, a sort, the collector, closures, coroutines, and patterns on a real file.

#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "print(fib(31))\n"
    "local inside = 0\n"
    "for row = 0, 239 do for column = 0, 239 do\n"
    "  local a, b, x, y, steps = column / 120 - 1.5, row / 120 - 1, 0.0, 0.0, 0\n"
    "  while steps < 100 and x * x + y * y < 4 do x, y, steps = x * x - y * y + a, 2 * x * y + b, steps + 1 end\n"
    "  inside = inside + steps // 100\n"
    "end end\n"
    "print(inside)\n"
    "local sieve, primes = {}, 0\n"
    "for n = 1, 1500000 do sieve[n] = true end\n"
    "for n = 2, #sieve do\n"
    "  if sieve[n] then primes = primes + 1 for m = n * n, #sieve, n do sieve[m] = false end end\n"
    "end\n"
    "print(primes) sieve = nil\n"
    "math.randomseed(1)\n"
    "local numbers = {}\n"
    "for i = 1, 100000 do numbers[i] = math.random(1 << 30) end\n"
    "table.sort(numbers, function(a, b) return a > b end) print(numbers[1], numbers[#numbers])\n"
    "local Tree = {} Tree.__index = Tree\n"
    "local function tree(depth)\n"
    "  return setmetatable(depth > 0 and {left = tree(depth - 1), right = tree(depth - 1)} or {}, Tree)\n"
    "end\n"
    "function Tree:size() return self.left and 1 + self.left:size() + self.right:size() or 1 end\n"
    "local nodes = 0\n"
    "for round = 1, 40 do nodes = nodes + tree(12):size() end print(nodes)\n"
    "local sum = 0\n"
    "for n in coroutine.wrap(function() for i = 1, 300000 do coroutine.yield(i) end end) do\n"
    "  sum = sum + (function() return n % 7 end)()\n"
    "end\n"
    "print(sum)\n"
    "local text, counts, words = assert(io.open(...)):read(3000000), {}, {}\n"
    "for word in text:gmatch('[%a_][%w_]*') do counts[word] = (counts[word] or 0) + 1 end\n"
    "for word, count in pairs(counts) do words[#words + 1] = ('%06d %s'):format(count, word) end\n"
    "table.sort(words) print(#words, table.concat(words, ' ', #words - 4), select(2, text:gsub('%s+', ' ')))\n";

int main(int count, char **arguments) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    int status = luaL_loadbuffer(state, script, sizeof script - 1, "=script");
    lua_pushstring(state, arguments[1]);
    if (status || (status = lua_pcall(state, 1, 0, 0)))
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
    lua_close(state);
    return status;
}
