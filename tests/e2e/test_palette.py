"""The pages' colours can be told apart, and read on, with each kind of colour blindness."""
import re
from itertools import combinations
from math import dist
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

STYLE = (Path(__file__).parents[2] / "web" / "style.css").read_text()
ACTIVITIES = ("running runnable blocked network disk lock condition pipe poll sleep child "
              "page-fault terminal stopped gc memory other").split()
# On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "normal": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": ((0.152286, 1.052583, -0.204868), (0.114503, 0.786281, 0.099216),
                   (-0.003882, -0.048116, 1.051998)),
    "deuteranopia": ((0.367322, 0.860646, -0.227968), (0.280085, 0.672501, 0.047413),
                     (-0.011820, 0.042940, 0.968881)),
    "tritanopia": ((1.255528, -0.076749, -0.178779), (-0.078411, 0.930809, 0.147602),
                   (0.004733, 0.691367, 0.303900)),
}
TO_XYZ = ((0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505))


def colour(name, theme=0):
    """From 0 to 255. The dark theme is -1."""
    digits = re.findall(rf"--{name}: #(\w+);", STYLE)[theme]
    return tuple(bytes.fromhex(digits if len(digits) == 6 else re.sub("(.)", r"\1\1", digits)))


def apply(matrix, vector):
    return [sum(a * b for a, b in zip(row, vector)) for row in matrix]


def xyz(rgb, vision="normal"):
    linear = [c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in rgb]
    return apply(TO_XYZ, [min(max(c, 0), 1) for c in apply(VISIONS[vision], linear)])


def lab(rgb, vision):
    x, y, z = (t ** (1 / 3) if t > 0.008856 else 7.787 * t + 16 / 116
               for t in (c / sum(row) for c, row in zip(xyz(rgb, vision), TO_XYZ)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def contrast(one, other):
    darker, lighter = sorted((xyz(one)[1], xyz(other)[1]))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("vision", VISIONS)
def test_no_two_activities_look_alike(vision):
    """A CIELAB distance of 2.3 is just noticeable. The states, and the main waits, need more."""
    for pair in combinations(ACTIVITIES, 2):
        least = 20 if set(pair) <= set(ACTIVITIES[:6]) else 10
        assert dist(*(lab(colour(name), vision) for name in pair)) >= least, pair


@pytest.mark.parametrize("theme", [0, -1])
def test_text_has_the_contrast_that_wcag_asks_for(theme):
    for ink in "text", "faint", "accent", "warning":
        for paper in "background", "surface", "hover", "selected":
            assert contrast(colour(ink, theme), colour(paper, theme)) >= 4.5, (ink, paper)


def test_black_labels_can_be_read_on_every_activity():
    assert [name for name in ACTIVITIES if contrast(colour(name), (0, 0, 0)) < 4.5] == []
