"""Three short clips. CREDITS.md here gives their makers and licences."""

from pathlib import Path

COVER = Path(__file__).parent / "cover.mp4"
SECRET = Path(__file__).parent / "secret.mp4"
ROOM = Path(__file__).parent / "room.mp4"
