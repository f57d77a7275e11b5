local function tally(seed)
  local counts = {}
  for _ = 1, 200000 do
    local key = 7919 * ((seed // 256) % 20000)
    counts[key] = (counts[key] or 0) + 1
    seed = (seed * 69069 + 12345) & 0x7fffffff
  end
  return counts
end
local sum = 0
for seed = 0, 29 do for _, n in pairs(tally(seed)) do sum = sum + n * n end end
print(sum)
