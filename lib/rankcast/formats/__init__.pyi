from . import prints as prints
from .labels import read_metadata as read_metadata
from .reading import read_scores as read_scores
from .writing import check_output as check_output
from .writing import write_scores as write_scores
