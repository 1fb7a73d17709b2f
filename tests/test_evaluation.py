from beets.library import Library

from beetsplug.tagverify.commands.evaluate import tagging_accuracy
from beetsplug.tagverify.config import Settings
from tests.music import fill_with_analysed_music, tagged_tracks


def test_tags_that_follow_the_sound_score_high_and_others_do_not(beet):
    fill_with_analysed_music(beet)
    # Each band keeps one mood, but the mood has nothing to do with its style.
    beet.sql("UPDATE item_attributes SET value = iif((entity_id - 1) / 2 % 2, 'Odd', 'Even') WHERE key = 'mood'")
    genres, moods = tagging_accuracy(Library(beet.database), Settings())
    assert (genres.field, genres.tracks, genres.artists) == ("genres", 36, 18)
    assert [(tag.tag, tag.tracks, tag.auc, tag.precision) for tag in genres.tags] == [
        (name, 12, 1, 1) for name in ("Folk", "Metal", "Techno")
    ]
    assert genres.answered > 0.9
    assert moods.auc < 0.75
    assert moods.answered < 0.3


def test_nothing_is_measured_without_features(beet):
    beet.add(tagged_tracks())
    assert tagging_accuracy(Library(beet.database), Settings()) == []
