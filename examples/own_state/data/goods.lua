return { { id = "lamp", price = 9 }, { id = "rope", price = 4 } }
