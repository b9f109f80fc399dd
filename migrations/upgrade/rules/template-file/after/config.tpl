${jsonencode({ name = name, port = port })}
