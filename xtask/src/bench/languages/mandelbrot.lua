local function steps(a, b)
  local x, y, n = 0.0, 0.0, 0
  while n < 200 and x * x + y * y <= 4.0 do x, y, n = x * x - y * y + a, 2.0 * x * y + b, n + 1 end
  return n
end
local size, sum = 1200, 0
for i = 0, size * size - 1 do sum = sum + steps(3.0 * (i % size) / size - 2.0, 3.0 * (i // size) / size - 1.5) end
print(sum)
