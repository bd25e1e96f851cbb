-- The cat has no on_talk, and never sees the guard's.
cat = { x = 0 }

function update()
  cat.x = cat.x + math.random(-1, 1)
end
