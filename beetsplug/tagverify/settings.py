"""The settings, with their defaults. `configuration.py` reads them."""

from __future__ import annotations

from dataclasses import dataclass

from .tags import GENRES, MOOD


@dataclass(frozen=True)
class PaperSettings:
    min_support: float = 0.05
    min_confidence: float = 0.5
    max_length: int = 3
    gray_range: tuple[int, int] = (-2, 0)


@dataclass(frozen=True)
class AudioSettings:
    auto: bool = False
    features: str = "rich"
    frame_size: int = 2048
    classifier: str = "auto"
    model: str | None = ""
    """The pretrained model's folder. Empty for the user's cache folder, and None for no model."""


@dataclass(frozen=True)
class Settings:
    auto: bool = True
    fields: tuple[str, ...] = (GENRES, MOOD)
    expert_query: str = ""
    method: str = "weighted"
    references: tuple[str, ...] = ()
    builtin: bool = True
    tidy: bool = False
    paper: PaperSettings = PaperSettings()
    audio: AudioSettings = AudioSettings()

    @property
    def signature(self) -> str:
        """The settings that verdicts depend on."""
        sound = self.audio.features, self.audio.frame_size, self.audio.model is None
        weighted = *sound, self.references, self.builtin
        own = self.paper if self.method == "paper" else weighted
        return repr((self.fields, self.expert_query, self.method, own))
