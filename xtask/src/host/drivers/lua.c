// Runs a script that uses most of Lua's interpreter, its collector and its libraries.

#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "print(fib(22), math.maxinteger + 1, 7 // -2, -7 % 3, 2^0.5, 1 / 0, 5 // 0.3, 0xff ~ 1 << 62, 1e15, '10' + 5)\n"
    "math.randomseed(42)\n"
    "local numbers = {}\n"
    "for i = 1, 20000 do numbers[i] = math.random(1000000) end\n"
    "table.sort(numbers, function(a, b) return a > b end)\n"
    "print(table.concat(numbers, ' ', 1, 8), table.remove(numbers, 5), select('#', table.unpack(numbers, 1, 200)))\n"
    "local counts, keys = {}, {}\n"
    "for word in ('the warp and the block and the grid '):rep(500):gmatch('%a+') do\n"
    "  counts[word] = (counts[word] or 0) + 1\n"
    "end\n"
    "for word, count in pairs(counts) do keys[#keys + 1] = word .. '=' .. count end\n"
    "table.sort(keys) print(table.concat(keys, ','))\n"
    "print(('f(a(b)c) x=1'):gsub('%b()', string.upper), ('%5.2f %q %x %-4s| %a'):format(math.pi, 'a\\n', 255, 'b', 0.1))\n"
    "print(string.unpack('<i3dz', string.pack('<i3dz', -5, 2.5, 'end')))\n"
    "print(utf8.char(233, 0x4e2d), utf8.len('n\\u{e9}e'), tonumber('0x1p4'), tonumber('z', 36), math.tointeger(3.0))\n"
    "local squares = coroutine.wrap(function() for i = 1, 3 do pcall(coroutine.yield, i * i) end end)\n"
    "print(squares(), squares(), squares())\n"
    "local Vector = {}\n"
    "function Vector.__add(a, b) return setmetatable({a[1] + b[1]}, Vector) end\n"
    "function Vector.__tostring(v) return '<' .. v[1] .. '>' end\n"
    "function Vector.__close(v) print('closed', v) end\n"
    "do local sum <close> = setmetatable({1}, Vector) + {2.5} end\n"
    "print(pcall(error, 'plain')) print(pcall(function() return {} .. 1 end)) print(load('x = = 1'))\n"
    "print(pcall(function() local function deep() return 1 + deep() end return deep() end))\n"
    "print(load(string.dump(function(...) local t = {...} return #t, t[2] end))(7, 8, 9))\n"
    "for _, mode in ipairs{'generational', 'incremental'} do\n"
    "  collectgarbage(mode)\n"
    "  local function tree(depth) return depth > 0 and {tree(depth - 1), tree(depth - 1)} or {} end\n"
    "  local weak, finalized = setmetatable({}, {__mode = 'v'}), 0\n"
    "  for i = 1, 50 do weak[i] = setmetatable(tree(9), {__gc = function() finalized = finalized + 1 end}) end\n"
    "  collectgarbage() collectgarbage() print(mode, finalized, next(weak))\n"
    "end\n"
    "local file = assert(io.open('text', 'w+')) file:write(12.5, ' rest\\nline') file:seek('set')\n"
    "print(file:read('n', 'l', 'a')) print(os.date('!%Y-%m-%d', 1000000000))\n";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    int status = luaL_loadbuffer(state, script, sizeof script - 1, "=script") || lua_pcall(state, 0, 0, 0);
    if (status)
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
    lua_close(state);
    return status;
}
