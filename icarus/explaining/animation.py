"""An animation of one agent, from a replay."""

import io
import textwrap
from operator import methodcaller
from pathlib import Path

from PIL import Image, ImageDraw

from icarus.environments.worlds.canvas import font
from icarus.explaining.explanation import Explanation
from icarus.explaining.replay import Frame, history_of
from icarus.explaining.wording import shown
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, printable
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Location, Place

STEPS, MAX_STEPS = 500, 2_000
_FORMATS = {".gif": "GIF", ".webp": "WEBP", ".png": "PNG"}
_WIDTH, _HEIGHT, _LINE, _LETTERS, _MILLISECONDS = 480, 400, 18, 68, 80


@checked
def render(
    run: Place, file: Place, *, agent: int = 0, start: int | None = None, steps: int = STEPS, role: str | None = None
) -> Path:
    """Writes an animation of an agent, by default of its last steps. It imports the Python that the agent names."""
    with history_of(run, role) as history:
        check_request(path := user_path(file), history.settings.can_be_replayed)
        own = history.steps_of(agent) if start is not None else range(history.last_step(agent) + 1)
        if not (frames := history.replayed({agent: window(own, start, steps)}, draw=fitted)[agent]):
            raise UsageError(f"start: the world of agent {agent:,} had ended by then; give an earlier one")
    images = map(_captioned, frames)
    if path.suffix.lower() == ".gif":  # Pillow's own way of choosing the colours takes ten times as long
        images = map(methodcaller("quantize", method=Image.Quantize.FASTOCTREE), images)
    first, *rest = images
    first.save(
        content := io.BytesIO(),
        _FORMATS[path.suffix.lower()],
        save_all=True,
        append_images=rest,
        duration=_MILLISECONDS,
        loop=0,
    )
    Location.of(path).write(content.getvalue())
    return path


def window(own: range, start: int | None, steps: int) -> range:
    """So many of an agent's steps: from `start`, or else the last."""
    if not 1 <= steps <= MAX_STEPS:
        raise UsageError(f"steps: should be from 1 to {MAX_STEPS:,}, not {steps:,}")
    if start is not None and start not in own:
        raise UsageError(f"start: there is no step {start:,}; they count from 0 to {own[-1]:,}")
    return own[-steps:] if start is None else own[start:][:steps]


def check_request(path: Path, can_be_replayed: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"{path}: an animation's name should end in {', '.join(_FORMATS)}")
    if path.is_dir():
        raise UsageError(f"{path}: is a folder")
    if not can_be_replayed:
        raise UsageError(
            "render: needs a replay, which real time, a simulator, an actor or a vector environment rules out"
        )


def fitted(picture: object) -> Image.Image:
    image = Image.fromarray(picture)  # type: ignore[arg-type]
    scale = min(_WIDTH / image.width, _HEIGHT / image.height)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.BOX if scale < 1 else Image.Resampling.NEAREST)


def _captioned(frame: Frame) -> Image.Image:
    """A world that cannot draw itself is shown by what the agent holds of it."""
    now, picture = frame
    height = picture.height if picture else 14 * _LINE
    image = Image.new("RGB", (_WIDTH, height + 3 * _LINE + 10), "white")
    if picture:
        image.paste(picture, ((_WIDTH - picture.width) // 2, 0))
    doing = " ".join([*now.plan[:1], *[f"for {now.goal}"] * bool(now.goal)])
    caption = [f"step {now.step:,}: {now.state or 'idle'}, action {shown(now.action)}", doing, _reads(now)]
    lines = list(enumerate([] if picture else _holdings(now)[:14])) + list(enumerate(caption, height // _LINE))
    for number, line in lines:
        text = textwrap.shorten(printable(line), _LETTERS, placeholder=" ...")
        ImageDraw.Draw(image).text((8, number * _LINE + 4 + height % _LINE), text, "#222222", font(13))
    return image


def _reads(now: Explanation) -> str:
    return f"read: {', '.join(now.read) or 'nothing'}" if now.sensors else ""


def _holdings(now: Explanation) -> list[str]:
    facts = [f"({' '.join(fact)})" for fact in now.modules.get("motor", {}).get("facts", ())]
    return textwrap.wrap(
        " ".join([*(f"{name}={shown(value)}" for name, value in now.sensors.items()), *facts]), _LETTERS
    )
