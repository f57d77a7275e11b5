local function primes(n)
  local struck, found = {}, 0
  for i = 1, n do struck[i] = false end
  for i = 2, n - 1 do
    if not struck[i] then
      for j = i * i, n - 1, i do struck[j] = true end
      found = found + 1
    end
  end
  return found
end
local sum = 0
for _ = 1, 100 do sum = sum + primes(1000000) end
print(sum)
