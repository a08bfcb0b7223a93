"""Neural networks: multilayer perceptrons, convolutional and recurrent networks.

Their parts are public too, in `skedu.neural_network.layers` and
`skedu.neural_network.augmentation`.
"""

from skedu.neural_network import augmentation, layers
from skedu.neural_network._cnn import CNNClassifier, CNNRegressor
from skedu.neural_network._mlp import MLPClassifier, MLPRegressor
from skedu.neural_network._rnn import LSTMClassifier, LSTMRegressor, RNNClassifier, RNNRegressor

__all__ = [
    "CNNClassifier",
    "CNNRegressor",
    "LSTMClassifier",
    "LSTMRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "RNNClassifier",
    "RNNRegressor",
    "augmentation",
    "layers",
]
