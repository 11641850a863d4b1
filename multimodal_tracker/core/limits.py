"""The largest inputs that are accepted. Sizes are checked from headers, before any decoding."""

from multimodal_tracker.core.errors import InputError

MAX_SIDE = 16384
MAX_PIXELS = 2**25  # 8K video just fits
MAX_IMAGE_BYTES = 2**28  # as it arrives and once decoded: the most pixels, in 16-bit RGBA
MAX_SETTINGS_BYTES = 2**20  # a calibration, its point pairs, or a recipe


def check_image_size(width: int, height: int) -> None:
    if min(width, height) <= 0:
        raise InputError(f"it is empty ({width}x{height})")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{width}x{height} is past the limit of {MAX_PIXELS / 1e6:.1f} megapixels and "
            f"{MAX_SIDE} pixels a side"
        )


def check_bytes(count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{count} bytes are past the limit of {limit >> 20} MiB")
