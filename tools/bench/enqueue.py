"""What a queued take costs the host, through ctypes, beside a call through ctypes that does nothing.

With the CUDA double and DOUBLE_DROPS_LAUNCHES=1, the driver's own launch is left out.
"""

from functools import partial

import numpy as np
import workloads
from gather_api import Module, as_tensor, library
from gpu_api import Gpu, create, upload
from workloads import Workload

w = Workload(name="few_rows", op="take", dtype="f32", data=[1000, 64], indices=[8])
gpu = Gpu(flushed_bytes=1, repeats=100_000)
inputs = [upload(as_tensor(array)) for array in workloads.make_inputs(w)]
result = create(w.result, as_tensor(np.zeros(1, "f4")).dtype)
nothing = gpu.wall_time(partial(library.gather_record_destroy, None))
print(f"{gpu.name}: an empty call takes {nothing:.2f} microseconds")
for is_dynamic in (False, True):
    function = Module(workloads.source(w, is_dynamic)).function("cuda")
    time = gpu.wall_time(gpu.enqueuer(function, inputs, result))
    gpu.finish()
    print(f"a take with {'dynamic' if is_dynamic else 'static'} shapes takes {time:.2f}")
