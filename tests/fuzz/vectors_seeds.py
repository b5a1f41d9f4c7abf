import numpy as np
from safetensors.numpy import save_file

ROWS = np.arange(1, 13).reshape(4, 3)

for dtype in ["<f2", ">f4", "<f8", "i1", ">u2", "<i8", "?"]:
    for order in "CF":
        np.save(f"{np.dtype(dtype).name}-{order}", np.array(ROWS, dtype, order=order))
with open("version-3.npy", "wb") as file:
    np.lib.format.write_array(file, ROWS[0], (3, 0))
for dtype in ["f2", "f4", "i8"]:
    save_file({"rows": ROWS.astype(dtype)}, f"{dtype}.safetensors")
np.c_[np.full(len(ROWS), 3, "i4").view("f4"), ROWS.astype("f4")].tofile("rows.fvecs")
np.c_[np.full(len(ROWS), 3), ROWS].astype("i4").tofile("rows.ivecs")
np.c_[np.full((len(ROWS), 1), 3, "i4").view("u1"), ROWS.astype("u1")].tofile("rows.bvecs")
np.r_[np.array(ROWS.shape, "u4").view("f4"), ROWS.astype("f4").ravel()].tofile("rows.fbin")
np.savez("stored", x=ROWS, ids=np.arange(4, dtype=">i2"), names=np.array(list("abcé")))
np.savez_compressed("by-name", a=ROWS[0], b=ROWS[1])
