local function safe(columns, row, column)
  for above = 1, row - 1 do
    local apart, distance = columns[above] - column, row - above
    if apart == 0 or apart == distance or apart == -distance then return false end
  end
  return true
end
local function place(columns, n, row)
  if row > n then return 1 end
  local found = 0
  for column = 1, n do
    if safe(columns, row, column) then columns[row] = column; found = found + place(columns, n, row + 1) end
  end
  return found
end
print(place({}, 12, 1))
