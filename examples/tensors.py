"""A plain tinygrad program."""

from tinygrad import Tensor

matrix = Tensor([[1.0, 2.0], [3.0, 4.0]])
print((matrix @ matrix).tolist())
