"""The Python package."""

import dataclasses
import gc
import io
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import limbus
from limbus._convert import RECORDS
from limbus._native import ffi

BLANK = np.zeros((120, 160), np.uint8)


@pytest.fixture(scope="module")
def engine():
    return limbus.Engine()


@pytest.fixture
def gallery(engine):
    with limbus.Gallery(None, engine) as opened:
        yield opened


def test_every_field_of_the_c_structs_is_there():
    left_out = {"count", "maps", "progress", "progress_context"}
    left_out |= {"last_seen", "last_open", "last_blink", "in_view", "was_open", "shut"}  # the tracker's private ones
    known = {name: {field.name for field in dataclasses.fields(cls) if field.init} for name, cls in RECORDS.items()}
    known["limbus_settings"] = set(limbus.Settings.__annotations__)
    known["limbus_gallery_settings"] = set(limbus.GallerySettings.__annotations__)
    for c_type, names in known.items():
        assert names == {name for name, _ in ffi.typeof(c_type).fields} - left_out, c_type


def test_it_agrees_with_the_command(engine, eyes, limbus_program):
    def command(*arguments):
        return json.loads(subprocess.run([limbus_program, *arguments, "--json"], capture_output=True).stdout)

    a, b = eyes[0]
    comparison, expected = engine.compare(a, b), command("compare", a, b)
    assert comparison and comparison.decision == expected["decision"] == "match"
    assert comparison.distance == pytest.approx(expected["distance"], abs=1e-4)
    segmentation = engine.segment(a)
    pupil = dataclasses.asdict(segmentation.irises[0].pupil.circle)
    assert pupil == pytest.approx(command("segment", a)["pupil"], abs=0.01)
    assert segmentation.qualities[0].score == pytest.approx(command("quality", a)["score"], abs=0.1)


def test_only_a_match_is_true(engine, eyes):
    stranger = engine.compare(eyes[0][0], eyes[1][0])
    assert not stranger and stranger.decision == "no_match" and stranger.reason is None
    blurred = np.asarray(Image.open(eyes[0][0]).filter(ImageFilter.GaussianBlur(6)))
    undecided = engine.compare(blurred, blurred)
    assert not undecided and undecided.decision == "undecided" and undecided.reason.code == "no_texture"


def test_an_image_in_any_form_gives_the_same_sample(engine, eyes):
    path = eyes[0][0]
    grey = np.asarray(Image.open(path))
    forms = [
        str(path),
        path.read_bytes(),
        grey,
        np.asfortranarray(grey),
        grey[::-1].copy()[::-1],
        np.pad(grey, 9)[9:-9, 9:-9],
        np.dstack([grey, 0 * grey, 0 * grey]),
        grey.astype(np.uint16) << 4,
        (grey.astype(np.uint16) << 8).astype(">u2"),
        limbus.encode_record([limbus.RecordImage(grey)]),
        engine.segment(path),
    ]
    assert {bytes(engine.encode(form)) for form in forms} == {bytes(engine.encode(path))}
    assert limbus.read_image(grey) is grey


@pytest.mark.parametrize(
    ("image", "exception", "words"),
    [
        (BLANK, limbus.PoorImage, "no iris found"),
        ("missing.png", limbus.Error, "missing.png: cannot open"),
        (b"not an image at all", limbus.Error, "not a PNG"),
        (BLANK[:0], limbus.Error, "no pixels"),
        (BLANK / 255, TypeError, "not float64"),
        (BLANK[0], ValueError, "shape"),
        (np.stack([BLANK] * 3), ValueError, "shape"),
        (None, TypeError, "not NoneType"),
        ("a\0b", ValueError, "null"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\0" not in value else "",
)
def test_a_bad_image_names_its_cause(engine, image, exception, words):
    with pytest.raises(exception, match=words):
        engine.encode(image)


def test_an_exception_carries_its_advice_between_processes(engine):
    with pytest.raises(limbus.PoorImage) as raised:
        engine.segment(BLANK)
    carried = pickle.loads(pickle.dumps(raised.value))
    assert carried.code == "no_iris" and "open eye" in carried.advice


def test_settings(eyes):
    assert not limbus.Engine(threshold=0.01, model_set=None).compare(*eyes[0])
    with pytest.raises(TypeError, match="no setting 'treshold'"):
        limbus.Engine(treshold=0.3)
    with pytest.raises(limbus.Error, match="missing.onnx"):
        limbus.Engine(segmenter=Path("missing.onnx"))


def test_a_segmentation_outlives_its_engine_and_shows_itself(eyes):
    segmentation = limbus.Engine().segment(eyes[0][0])
    gc.collect()
    truth = np.asarray(Image.open(eyes[0][0].parent.parent / "masks" / eyes[0][0].name)) > 0
    assert (truth & (segmentation.mask > 0)).sum() > 0.9 * (truth | (segmentation.mask > 0)).sum()
    boundary = segmentation.irises[0].iris
    radii = np.hypot(*(boundary.points - (boundary.circle.x, boundary.circle.y)).T)
    assert radii == pytest.approx(np.full(64, boundary.circle.r), rel=0.1)
    overlay = np.asarray(Image.open(io.BytesIO(segmentation._repr_png_())))
    assert overlay.shape == (280, 320, 3) and (overlay[..., 1] > overlay[..., 0]).mean() > 0.1


def test_a_stored_sample_comes_back_and_a_damaged_one_does_not(engine, eyes):
    sample = engine.encode(eyes[0][0])
    for restored in limbus.Sample(bytes(sample)), limbus.Sample(sample.templates), pickle.loads(pickle.dumps(sample)):
        assert bytes(restored) == bytes(sample) and restored.flaws == [None]
    with pytest.raises(limbus.Error, match="damaged"):
        limbus.Sample(bytes(sample)[:-8] + bytes(8))
    with pytest.raises(ValueError, match="not 5 bytes"):
        limbus.Sample(b"short")


def test_all_pairs(engine, eyes):
    firsts, seconds = ([engine.encode(path) for path in paths] for paths in zip(*eyes, strict=True))
    pairs = engine.compare_all(firsts, seconds[:3])
    assert (pairs.match == np.eye(4, 3)).all() and not pairs.undecided.any()
    assert pairs.distance[2, 1] == engine.compare(firsts[2], seconds[1]).distance
    assert engine.compare_all([]).distance.shape == (0, 0)


def test_threads_share_an_engine(engine, eyes):
    paths = [path for pair in eyes for path in pair] * 4
    with ThreadPoolExecutor(4) as pool:
        assert [bytes(sample) for sample in pool.map(engine.encode, paths)] == [bytes(engine.encode(p)) for p in paths]


def test_a_call_releases_the_gil(eyes, tmp_path):
    """The library blocks on a pipe that only another Python thread can fill."""
    script = """if True:
        import limbus, os, sys, threading
        os.mkfifo("pipe")
        threading.Timer(0.05, lambda: open("pipe", "wb").write(open(sys.argv[1], "rb").read())).start()
        print(limbus.read_image("pipe").shape)"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, eyes[0][0]], cwd=tmp_path, timeout=60) == b"(240, 320)\n"
    )


def test_records(eyes):
    grey = limbus.read_image(eyes[0][0])
    given = [limbus.RecordImage(grey, "left", 70), limbus.RecordImage(grey[::-1], "right", captured=10**9)]
    for before, after in zip(given, limbus.decode_record(limbus.encode_record(given, jpeg_2000=True)), strict=True):
        assert (before.image == after.image).all() and before.side == after.side
        assert (before.quality, before.captured) == (after.quality, after.captured)


def test_capture(engine, eyes):
    face = np.pad(limbus.read_image(eyes[0][0]), 40, mode="edge")
    capture = limbus.Capture(engine, shots=2)
    progress = [capture.add(face, frame / 30) for frame in range(5)][-1]
    assert progress.advice is None and [eye.open for eye in progress.tracker.eyes] == [True]
    assert len(engine.find_eyes(face)) == 1 and engine.find_eyes(BLANK) == []
    shots = capture.shots(progress.tracker.eyes[0].side)
    assert len(shots) == 2 and engine.compare(shots[0].crop, eyes[0][1])
    assert engine.compare(shots[0].code, progress.sample)
    capture.reset()
    assert capture.add(BLANK, 1).sample is None and not capture.shots(progress.tracker.eyes[0].side)


def test_enrol_identify_verify_and_delete(gallery, eyes):
    enrolled = gallery.enroll("Zoë", eyes[0][0], BLANK, side="left")
    assert (enrolled.person.name, enrolled.is_new, enrolled.stored) == ("Zoë", True, 1)
    assert [eye.status and eye.status.code for eye in enrolled.offered] == [None, "no_iris"]
    gallery.enroll("Bo", gallery.engine.encode(eyes[2][0]))
    assert [found.name for found in gallery.identify_all(pair[1] for pair in eyes)] == ["Zoë", None, "Bo", None]
    assert gallery.identify_all([]) == []
    assert gallery.verify("Zoë", eyes[0][1]) and not gallery.verify("Bo", eyes[0][1])
    assert [person.name for person in gallery.people("zo")] == ["Zoë"]
    gallery.delete("Zoë")
    assert not gallery.identify(eyes[0][1])
    assert {event.kind for event in gallery.events(enrolled.person.id)} == {"enroll", "identify", "verify", "delete"}


def test_refused_enrolments(gallery, eyes):
    with pytest.raises(limbus.PoorImage, match="no iris"):
        gallery.enroll("Al", BLANK)
    gallery.enroll("Al", eyes[0][0])
    with pytest.raises(limbus.Error, match="Al") as raised:
        gallery.enroll("Bo", eyes[0][1])
    assert raised.value.code == "duplicate"
    gallery.enroll("Bo", eyes[0][1], allow_duplicate=True)
    assert [(a.name, b.name) for a, b in gallery.dedupe()] == [("Al", "Bo")]


def test_lists_run_over_pages(gallery, eyes, monkeypatch):
    monkeypatch.setattr(limbus.gallery, "PAGE", 2)
    for name, (image, _) in zip("abcd", eyes, strict=True):
        gallery.enroll(name, image)
    assert [person.name for person in gallery.people()] == list("abcd")
    assert [event.person for event in gallery.events() if event.kind == "enroll"] == [4, 3, 2, 1]


def test_a_gallery_in_a_file(engine, eyes, tmp_path):
    key = tmp_path / "key"
    with pytest.raises(limbus.Error, match="no gallery"):
        limbus.Gallery(tmp_path / "a", engine, key_file=key)
    with pytest.warns(UserWarning, match="back up"), limbus.Gallery(tmp_path / "a", create=True, key_file=key) as made:
        made.enroll("Al", eyes[0][0])
        made.rotate_key()
        assert made.reencode() == 0
        made.backup(tmp_path / "b")
    with pytest.raises(ValueError, match="closed"):
        made.describe()
    with limbus.Gallery(tmp_path / "b", engine, key_file=key) as copy:
        copy.check()
        copy.load()
        assert copy.identify(eyes[0][1]).name == "Al"
