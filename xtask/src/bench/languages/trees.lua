local function tree(depth) if depth == 0 then return {false, false} end return {tree(depth - 1), tree(depth - 1)} end
local function size(node) if node[1] then return 1 + size(node[1]) + size(node[2]) end return 1 end
local kept = tree(18)
for depth = 4, 16, 4 do
  local sum = 0
  for _ = 1, 1 << (22 - depth) do sum = sum + size(tree(depth)) end
  print(sum)
end
print(size(kept))
