"""JAX's arrays, and NumPy's with the types of ml_dtypes."""

import unittest

import gather
import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_array_equal


class Jax(unittest.TestCase):
    def test_each_library_gets_its_own_arrays(self):
        for dtype in (jnp.float32, jnp.bfloat16, jnp.float8_e4m3fn):
            table, ids = jnp.arange(12).reshape(4, 3).astype(dtype), jnp.array([3, 0])
            for kind, data in [(jax.Array, table), (np.ndarray, np.asarray(table))]:
                rows = gather.take(data, ids)
                self.assertIsInstance(rows, kind)
                assert_array_equal(np.asarray(rows), np.asarray(table[ids]), strict=True)

    def test_a_tracer_is_refused(self):
        self.assertRaisesRegex(TypeError, "traced array", jax.jit(gather.take), jnp.ones(3), jnp.array([0]))

    def test_its_arrays_are_never_written(self):
        self.assertRaisesRegex(
            ValueError, "cannot be written", gather.take, jnp.ones(3), [0], out=jnp.zeros(1)
        )


if __name__ == "__main__":
    unittest.main()
