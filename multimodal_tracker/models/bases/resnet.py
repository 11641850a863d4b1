"""ResNet-50 as far as its third stage."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.layers import FrozenBatchNorm

STRIDE = 16
# The channels that enter each stage, and those that leave the last
WIDTHS = (64, 256, 512, 1024)
_DEPTHS = (3, 4, 6)


class _Bottleneck(nn.Module):
    def __init__(self, width_in: int, width: int, stride: int) -> None:
        super().__init__()
        inner = width // 4
        self.conv1 = nn.Conv2d(width_in, inner, 1, bias=False)
        self.conv2 = nn.Conv2d(inner, inner, 3, stride, padding=1, bias=False)
        self.conv3 = nn.Conv2d(inner, width, 1, bias=False)
        self.bn1, self.bn2, self.bn3 = map(FrozenBatchNorm, (inner, inner, width))
        self.downsample = nn.Sequential()
        if width_in != width:
            self.downsample += nn.Sequential(
                nn.Conv2d(width_in, width, 1, stride, bias=False), FrozenBatchNorm(width)
            )

    def forward(self, x: Tensor) -> Tensor:
        inner = F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))))
        return F.relu(self.downsample(x) + self.bn3(self.conv3(inner)))


def stem() -> nn.Sequential:
    """Images to maps at stride 4."""
    conv = nn.Conv2d(3, WIDTHS[0], 7, 2, padding=3, bias=False)
    return nn.Sequential(conv, FrozenBatchNorm(WIDTHS[0]), nn.ReLU(), nn.MaxPool2d(3, 2, padding=1))


def stage(index: int) -> nn.Sequential:
    """Every stage but the first halves the maps."""
    width_in, width = WIDTHS[index : index + 2]
    later = (_Bottleneck(width, width, 1) for _ in range(_DEPTHS[index] - 1))
    return nn.Sequential(_Bottleneck(width_in, width, 2 if index else 1), *later)
