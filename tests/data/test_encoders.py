"""Texts and images as views, through tiny models that the tests build themselves."""

import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from viewmend import InputError, Views
from viewmend.data.encoders import hub, networks
from viewmend.data.images import list_images, read_image
from viewmend.data.layout import arrange, arrange_first
from viewmend.data.matrix import missing_rows
from viewmend.io.model_file import read_model_file, write_model_file
from viewmend.mend.patching import Patch
from viewmend.mend.restoring import item_patch, restore

TEXTS = ["a red shoe for a man", "a blue bag", "a red bag for a red man", "a blue shoe for a woman in red"]
IDS = ["p1", "p2", "p3", "p4"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
NOTHING = Patch(np.empty(0, int), np.empty((0, 1)))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    text, image = tmp_path_factory.mktemp("text"), tmp_path_factory.mktemp("image")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(TEXTS).split()))]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **SIZES)).save_pretrained(text)
        config = transformers.ViTConfig(image_size=8, patch_size=4, **SIZES)
        transformers.ViTForImageClassification(config).save_pretrained(image)  # has no pooler
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(text)
    (image / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 8}'
    )
    return SimpleNamespace(text=text, image=image)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name, colour in zip(IDS, ["red", "blue", "green", "black"], strict=True):
        Image.new("RGB", (12, 9), colour).save(folder / f"{name}.png")
    return folder


def features(X, **options):
    return arrange_first(X, **options)[0].views.matrices[0]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda texts: pd.DataFrame({"title": texts})])
def test_text_is_counted_by_word(form):
    views = arrange_first({"title": form(TEXTS)})[0].views
    assert (views.names, views.encoded) == (["title"], [0])
    counts = [[text.split().count(word) for word in views.columns[0]] for text in TEXTS]
    assert_array_equal(views["title"].toarray(), counts)


@pytest.mark.parametrize("wrap", [dict, Views])
def test_a_text_column_leaves_its_table_and_new_texts_use_the_fits_words(wrap):
    table = pd.DataFrame({"price": [1.0, 2, 3, 4], "review": TEXTS})
    _, layout = arrange_first(wrap({"shop": table}))
    assert (layout.names, layout.kinds) == (["shop", "review"], [None, "sparse_counts"])
    assert not any(text in repr(layout) for text in TEXTS)
    new = pd.DataFrame({"review": [None, "Red hats, red hats for all of us"], "price": [5.0, 6]})
    views = arrange(wrap({"shop": new}), layout, "model").views
    assert missing_rows(views["review"]).tolist() == [True, False]
    found = dict(zip(views.columns[1], views["review"].toarray()[1], strict=True))
    assert {word: count for word, count in found.items() if count} == {"red": 2, "for": 1}


@pytest.mark.parametrize("empty", [[None], pd.Series([np.nan]), [""]])
def test_a_new_sample_may_have_no_text(empty):
    _, layout = arrange_first([TEXTS, np.eye(4)])
    assert missing_rows(arrange([empty, np.ones((1, 4))], layout, "model").views.matrices[0]).tolist() == [
        True
    ]


def test_a_texts_embedding_is_the_mean_of_its_tokens_whatever_shares_its_batch(models):
    model = transformers.BertModel.from_pretrained(models.text)
    tokenizer = transformers.AutoTokenizer.from_pretrained(models.text)
    found = features({"title": TEXTS}, encoders={"title": models.text})
    for text, row in zip(TEXTS, found, strict=True):
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).detach().numpy()
        assert_allclose(row, mean / np.linalg.norm(mean), atol=1e-5)


TEXT = {"vocab_size": 16, "max_position_embeddings": 8, "eos_token_id": 3, **SIZES}
ARCHITECTURES = {
    "decoder": lambda: transformers.GPT2Config(vocab_size=16, n_embd=8, n_layer=1, n_head=2, n_positions=8),
    "encoder-decoder": lambda: transformers.T5Config(
        vocab_size=16, d_model=8, d_ff=8, num_layers=1, num_heads=2
    ),
    "convolutional": lambda: transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1]),
    "two towers": lambda: transformers.CLIPConfig(
        text_config=TEXT, vision_config={"image_size": 8, "patch_size": 4, **SIZES}, projection_dim=8
    ),
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_other_architectures_give_each_item_its_own_direction(name, models, photos, tmp_path):
    folder = shutil.copytree(models.text, tmp_path / "encoder")
    shutil.copy(models.image / "preprocessor_config.json", folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(ARCHITECTURES[name]()).save_pretrained(folder)
    X = {} if name == "convolutional" else {"title": pd.Series([*TEXTS[:3], "blue " * 600], IDS)}
    X |= {"photos": photos} if name in ("convolutional", "two towers") else {}
    for rows in arrange_first(X, encoders=dict.fromkeys(X, folder))[0].views.matrices:
        assert np.unique(rows[:3].round(4), axis=0).shape == (3, 8)
        assert_allclose(np.linalg.norm(rows[:3], axis=1), 1, rtol=1e-5)


def test_images_go_by_file_name_and_an_unreadable_one_is_missing(models, photos):
    (photos / "p2.png").write_bytes(b"not a picture")
    shutil.copy(photos / "p1.png", photos / "p5.png")
    prices = pd.DataFrame({"price": [4.0, 3, 2, 1]}, IDS[::-1])
    state = torch.get_rng_state()
    with pytest.warns(UserWarning, match=r"1 image\(s\) cannot be read .*p2\.png"):
        (views, ids, _), _ = arrange_first(
            {"shop": prices, "photos": photos}, encoders={"photos": models.image}
        )
    assert ids.tolist() == ["p4", "p3", "p2", "p1", "p5"]
    rows = views["photos"]
    assert missing_rows(rows).tolist() == [False, False, True, False, False]
    assert_array_equal(rows[3], rows[4])
    assert not np.allclose(rows[0], rows[1], atol=1e-3)
    assert torch.equal(state, torch.get_rng_state())


def test_only_new_content_is_computed(models, photos, monkeypatch):
    first = features(photos, encoders={"view1": models.image})
    batches, run = [], networks.Network.__call__
    monkeypatch.setattr(
        networks.Network, "__call__", lambda self, items: batches.append(len(items)) or run(self, items)
    )
    Image.new("RGB", (12, 9), "white").save(photos / "p4.png")
    second = features(photos, encoders={"view1": models.image})
    assert batches == [1]
    assert (first == second).all(axis=1).tolist() == [True, True, True, False]


def test_a_cache_that_cannot_be_written_changes_nothing(models, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert features({"title": TEXTS}, encoders={"title": models.text}).shape == (4, 8)


def test_the_model_file_records_the_encoder_and_notices_another(models, tmp_path):
    folder = shutil.copytree(models.text, tmp_path / "encoder")
    X = {"title": TEXTS, "body": TEXTS[::-1]}
    arranged, layout = arrange_first(X, encoders={"title": folder})
    write_model_file(tmp_path / "model", layout)
    layout = read_model_file(tmp_path / "model", torch.device("cpu"))
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"folder .* does not exist"):
        arrange(X, layout, "model")
    views = arrange(X, layout, "model", {"title": moved}).views
    assert_array_equal(views["title"], arranged.views["title"])
    assert_array_equal(views["body"].toarray(), arranged.views["body"].toarray())
    shutil.copy(models.image / "model.safetensors", moved)
    with pytest.raises(InputError, match="other weights"):
        arrange(X, layout, "model", {"title": moved})


def test_pickled_weights_and_a_models_own_code_are_not_loaded(models, tmp_path):
    folder = shutil.copytree(models.text, tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}'
    )
    with pytest.raises(InputError, match="cannot be used as an encoder"):
        features({"title": TEXTS}, encoders={"title": folder})
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        features({"title": TEXTS}, encoders={"title": folder})


def test_a_download_is_announced_first_and_not_repeated(models, monkeypatch, capsys):
    said = []

    def snapshot(name, local_files_only=False, **options):
        if not local_files_only:
            said.append(capsys.readouterr().err)
        elif not said:
            raise FileNotFoundError
        return models.text

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    assert hub.model_folder("some/model") == hub.model_folder("some/model") == models.text
    assert len(said) == 1
    assert said[0].startswith("Downloading the encoder some/model")


def test_a_wrong_encoder_is_refused(models, photos):
    for X, encoders, message in [
        (
            {"title": TEXTS},
            {"titel": "tfidf"},
            "'titel', which is no view of texts or images. These are: 'title'",
        ),
        ({"title": TEXTS}, {"title": models.image}, "encoder of texts"),
        ({"photos": photos}, {"photos": models.text}, "encoder of images"),
        ({"photos": photos}, {"photos": "tfidf"}, "holds images"),
        ({"title": TEXTS}, "tfidf", "must be a dict"),
    ]:
        with pytest.raises(InputError, match=message):
            arrange_first(X, encoders=encoders)


@pytest.mark.parametrize("form", [list, pd.Series, lambda texts: pd.DataFrame({"title": texts})])
def test_a_text_goes_back_to_its_owner(form):
    X = {"title": form(TEXTS)}
    arranged, _ = arrange_first(X)
    mended = restore(X, arranged, [item_patch(arranged, 0, np.array([2, 0]), np.array([0, -1]))])["title"]
    assert type(mended) is type(X["title"])
    assert pd.Series(np.ravel(mended)).fillna("empty").tolist() == ["empty", TEXTS[1], TEXTS[0], TEXTS[3]]


def test_no_text_is_made_up_from_features():
    arranged, _ = arrange_first(X := {"title": TEXTS})
    assert restore(X, arranged, [Patch(np.array([0]), np.ones((1, arranged.views.widths[0])))]) == X


def test_a_folder_comes_back_as_paths_by_id(models, photos):
    X = {"photos": photos, "price": pd.DataFrame({"x": np.arange(4.0)}, IDS)}
    arranged, _ = arrange_first(X, encoders={"photos": models.image})
    mended = restore(X, arranged, [item_patch(arranged, 0, np.array([0, 1]), np.array([1, 0])), NOTHING])
    assert mended["photos"].to_dict() == {
        own: str(photos / f"{name}.png") for own, name in zip(IDS, ["p2", "p1", "p3", "p4"], strict=True)
    }


def test_subfolders_that_repeat_a_name_give_longer_ids(photos):
    (photos / "more").mkdir()
    shutil.copy(photos / "p1.png", photos / "more" / "p9.JPG")
    shutil.copy(photos / "p1.png", photos / "._p1.png")
    assert list_images(photos).index.tolist() == ["p9", *IDS]
    shutil.copy(photos / "p1.png", photos / "more")
    assert list_images(photos).index.tolist() == ["more/p1", "more/p9", *IDS]


def test_deep_transparent_and_turned_images_look_as_a_viewer_shows_them(tmp_path):
    Image.fromarray(np.uint16([[1000, 2000, 3000]])).save(tmp_path / "deep.tif")
    Image.new("RGBA", (1, 1), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (4, 2)).save(tmp_path / "turned.jpg", exif=exif)
    assert np.asarray(read_image(tmp_path / "deep.tif"))[0, :, 0].tolist() == [0, 127, 255]
    assert read_image(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert read_image(tmp_path / "turned.jpg").size == (2, 4)
