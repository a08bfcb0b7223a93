"""The same networks in PyTorch, trained by the loop that a careful user would write."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import accuracy_score, r2_score
from torch import nn


class TorchNetwork:
    """Standardises X by column or channel, and trains with fused Adam on tensors in memory."""

    def __init__(
        self,
        build: Callable[[tuple[int, ...], int], nn.Module],
        *,
        epochs: int,
        batch_size: int,
        rate: float = 1e-3,
        max_grad_norm: float | None = None,
        memory_format: torch.memory_format = torch.contiguous_format,
        random_state: int = 0,
    ) -> None:
        self.build, self.epochs, self.batch_size, self.rate = build, epochs, batch_size, rate
        self.max_grad_norm, self.memory_format = max_grad_norm, memory_format
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Regress on a float y, and otherwise classify."""
        torch.manual_seed(self.random_state)
        self.regresses = y.dtype.kind == "f"
        columns = torch.from_numpy(X).float().reshape(-1, X.shape[-1])
        std, self.mean = torch.std_mean(columns, dim=0)
        self.std = torch.where(std > 0, std, 1)
        inputs = self._inputs(X)
        target = torch.from_numpy(y).float()[:, None] if self.regresses else torch.tensor(y).long()
        loss = nn.MSELoss() if self.regresses else nn.CrossEntropyLoss()

        self.model = self.build(X.shape[1:], 1 if self.regresses else int(y.max()) + 1)
        self.model.to(memory_format=self.memory_format)
        parameters = list(self.model.parameters())
        optimizer = torch.optim.Adam(parameters, self.rate, fused=True)
        for _ in range(self.epochs):
            for rows in torch.randperm(len(y)).split(self.batch_size):
                optimizer.zero_grad()
                loss(self.model(inputs.index_select(0, rows)), target[rows]).backward()
                if self.max_grad_norm:
                    nn.utils.clip_grad_norm_(parameters, self.max_grad_norm)
                optimizer.step()
        return self

    def _inputs(self, X: np.ndarray) -> torch.Tensor:
        inputs = (torch.from_numpy(X).float() - self.mean) / self.std
        if inputs.ndim == 4:
            return inputs.permute(0, 3, 1, 2).contiguous(memory_format=self.memory_format)
        return inputs

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The numbers or the classes."""
        with torch.inference_mode():
            scores = torch.cat([self.model(part) for part in self._inputs(X).split(256)]).numpy()
        return scores[:, 0] if self.regresses else scores.argmax(axis=1)

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        """R² or accuracy."""
        return (r2_score if self.regresses else accuracy_score)(y, self.predict(X))


def mlp(shape: tuple[int, ...], n_outputs: int) -> nn.Module:
    """The network of `MLPClassifier()`."""
    return nn.Sequential(nn.Linear(shape[0], 100), nn.ReLU(), nn.Linear(100, n_outputs))


def cnn(shape: tuple[int, ...], n_outputs: int) -> nn.Module:
    """The network of `CNNClassifier()`, which pools before each activation too."""
    height, width, n_channels = shape
    blocks = [
        (nn.Conv2d(n_in, n_out, 3, padding=1), nn.MaxPool2d(2), nn.ReLU())
        for n_in, n_out in [(n_channels, 16), (16, 32)]
    ]
    dense = nn.Linear(32 * (height // 4) * (width // 4), 64), nn.ReLU(), nn.Linear(64, n_outputs)
    return nn.Sequential(*blocks[0], *blocks[1], nn.Flatten(), *dense)


class Recurrent(nn.Module):
    """The network of `RNNClassifier()` or `LSTMClassifier()`."""

    def __init__(self, kind: str, shape: tuple[int, ...], n_outputs: int) -> None:
        super().__init__()
        self.recurrent = getattr(nn, kind)(shape[1], 64, batch_first=True)
        self.dense = nn.Linear(64, n_outputs)

    def forward(self, x: torch.Tensor) -> Any:
        """Score the last hidden state."""
        return self.dense(self.recurrent(x)[0][:, -1])
