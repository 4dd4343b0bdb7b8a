"""Gives the GPU code of seeded random programs to the vendor's own checker. Usage: TARGET."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "differential"))

from generator import generate, gpu_choices
from gpu_images import assemble, images_of, validate

target, ways = sys.argv[1], 5
images = set()
for way in range(ways):
    seeds = range(way, 40 if target == "cuda" else 120, ways)
    images |= set(
        images_of("// -----\n".join(generate(seed).text for seed in seeds), target, gpu_choices(way))
    )
assert len(images) > 30, len(images)
for image in images:
    if target == "cuda":
        assemble(image, 80)
        assemble(image, 90)
    else:
        validate(image)
