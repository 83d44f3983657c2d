import numpy as np
import pytest
from PIL import Image

from viewmend import InputError, read
from viewmend.data.codings import decode


def test_a_folder_of_images_is_a_view_matched_by_file_name(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("007", "008"):
        Image.new("RGB", (4, 4)).save(folder / f"{name}.jpg")
    (folder / "009.png").write_text("not a picture")
    (tmp_path / "price.csv").write_text("id,price\n009,1.5\n008,2.5\n007,3.5\n")
    views = read(tmp_path / "price.csv", folder)
    assert (views.names, views.sample_ids.tolist()) == (["price", "photos"], ["009", "008", "007"])
    paths = decode(np.asarray(views["photos"])[:, 0], views.codings[1][0])
    assert paths.tolist() == [None, str(folder / "008.jpg"), str(folder / "007.jpg")]
    assert any("cannot be read" in note and "009.png" in note for note in views.notes)


def test_one_image_and_a_folder_of_tables_with_a_plot_are_refused(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "plot.png")
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text("x\n1\n")
    with pytest.raises(InputError, match="is one image"):
        read(tmp_path / "plot.png")
    with pytest.raises(InputError, match="Name its files"):
        read(tmp_path)
