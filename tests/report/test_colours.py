import numpy as np
import pytest
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from viewmend.report.colours import category_colour

# Linear RGB as it is seen without one kind of cone (Machado, Oliveira and Fernandes 2009).
VISIONS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])  # white is 1


@pytest.mark.parametrize("vision", VISIONS)
def test_ten_clusters_differ_in_colour_blind_vision(vision):
    linear = np.array([to_rgb(category_colour(cluster)) for cluster in range(10)]) ** 2.2
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISIONS[vision] @ linear.T, 0, 1))
    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > 10  # CIE 1976 ΔE
