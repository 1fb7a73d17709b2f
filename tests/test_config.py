import pytest
import yaml

from beetsplug.tagverify.config import AudioSettings, PaperSettings, Settings, parse_settings
from beetsplug.tagverify.errors import UserError


def parsed(*texts):
    return parse_settings(*map(yaml.safe_load, texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Settings()),
        ("method:", Settings()),
        ("audio: {model: ' ~/my models/musicnn '}", Settings(audio=AudioSettings(model="~/my models/musicnn"))),
        ("audio: {model: 'Off'}", Settings(audio=AudioSettings(model=None))),
        ("audio: {model: yes}", Settings()),
        ("Method: ' Paper'\r\nAUTO: 'No'\r\n", Settings(method="paper", auto=False)),
        ("fields: genre", Settings(fields=("genres",))),
        ("fields: Genres, moods $style", Settings(fields=("genres", "mood", "style"))),
        ("expert_query: [artist:Miles Davis]", Settings(expert_query='"artist:Miles Davis"')),
        ("paper: {min-support: 7%, min_confidence: '0,25'}", Settings(paper=PaperSettings(0.07, 0.25))),
        ("paper: {min_support: 1e-3, max_length: '0'}", Settings(paper=PaperSettings(0.001, max_length=0))),
        ("paper: {grey_range: -1..1}", Settings(paper=PaperSettings(gray_range=(-1, 1)))),
        ("paper: {gray_range: ['−1', 1.0]}", Settings(paper=PaperSettings(gray_range=(-1, 1)))),
        (
            "audio: {classifier: CLR_SVM, frame_size: '512'}",
            Settings(audio=AudioSettings(False, "rich", 512, "clr-svm")),
        ),
    ],
)
def test_settings_as_people_type_them(text, expected):
    assert parsed(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yes", "tagverify must be a section"),
        ("feilds: [mood]", "did you mean fields?"),
        ("min_support: 0.1", "belongs under paper"),
        ("paper: {method: paper}", "one level up"),
        ("fields: []", "tagverify.fields"),
        ("fields: [path]", "cannot judge path"),
        ("auto: perhaps", "tagverify.auto must be yes or no"),
        ("expert_query: {rating: 5}", "a query in quotes"),
        ("paper: {min_support: 5}", "tagverify.paper.min_support must be a share"),
        ("paper: {min_support: 0}", "above 0"),
        ("paper: {min_confidence: .nan}", "min_confidence"),
        ("paper: {max_length: 1}", "2 or more"),
        ("paper: {max_length: .inf}", "2 or more"),
        ("paper: {max_length: 2.5}", "2 or more"),
        ("paper: {gray_range: [0, -2]}", "the lower first"),
        ("paper: {gray_range: [0, 1, 2]}", "two whole numbers"),
        ("method: papers", r"tagverify\.method cannot be 'papers'; did you mean paper\?"),
        ("references: [1]", "tagverify.references must be a list of files"),
        ("audio: {model: [a, b]}", "tagverify.audio.model must be a folder"),
        ("audio: yes", "tagverify.audio must be a section"),
        ("audio: {frame_size: 300}", "256, 512"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(UserError, match=message):
        parsed(text)


def test_an_overlay_changes_only_what_it_names():
    settings = parsed("paper: {max_length: 4}", "{auto: no, paper: {max_length: 2, min_support: 0.2}}")
    assert settings == Settings(auto=False, paper=PaperSettings(min_support=0.2, max_length=4))
