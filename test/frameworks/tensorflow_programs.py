"""TensorFlow's functions as its own converter writes them, with its results."""

import numpy as np
import tensorflow as tf
from program import Program

TABLE = np.arange(80, dtype="float32").reshape(10, 8)
VARIABLE = tf.Variable(TABLE)

FUNCTIONS = {
    "gather": lambda x, m: tf.gather(x, m, axis=1),
    "gather in batches": lambda x, m: tf.gather(x, m, batch_dims=1),
    "gather_nd": lambda x, m: tf.gather_nd(x, m),
    "gather_nd that ignores": lambda x, m: tf.raw_ops.GatherNd(
        params=x, indices=m, bad_indices_policy="IGNORE"
    ),
    "embedding_lookup": lambda x, m: tf.nn.embedding_lookup(x, m),
    "a variable": lambda _, m: tf.gather(VARIABLE, m),
    "a variable in batches": lambda _, m: tf.raw_ops.ResourceGather(
        resource=VARIABLE.handle, indices=m, dtype=tf.float32, batch_dims=1
    ),
    "gather_nd of a variable": lambda _, m: tf.gather_nd(VARIABLE, m),
    "wrapped, as by Keras": lambda x, m: tf.gather(x, tf.where(m < 0, m + 10, m)),
    "a size": lambda x, _: tf.gather(tf.shape(x), 0),
}


def programs(count):
    types = tf.TensorSpec((None, 8)), tf.TensorSpec((10, 2), tf.int32)
    for name, function in FUNCTIONS.items():
        concrete, runs = tf.function(function, autograph=False).get_concrete_function(*types), []
        for seed in range(max(count // 10, 2)):
            # In batches, TensorFlow lets a bad index into a variable reach the next batch.
            lowest = 0 if name == "a variable in batches" else -(seed % 2)
            given = [TABLE, np.random.default_rng(seed).integers(lowest, 8, (10, 2), "int32")]
            try:
                result = np.asarray(concrete(*given))
            except tf.errors.InvalidArgumentError:
                result = None
            # A variable is passed after the arguments.
            runs.append((given + [TABLE] * len(concrete.captured_inputs), result))
        yield Program(name, tf.mlir.experimental.convert_function(concrete), runs)
