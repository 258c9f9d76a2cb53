#!/bin/bash
# Multiplies two matrices on the first GPU, with any TensorFlow from 0.7 on. Without soft placement,
# a GPU that TensorFlow cannot use is an error. The inputs are fed, so nothing is folded on the CPU.
"$PYTHON" - <<'PYTHON'
import tensorflow

tf = getattr(getattr(tensorflow, "compat", None), "v1", tensorflow)
strict = tf.ConfigProto(allow_soft_placement=False, log_device_placement=True)
with tf.Graph().as_default(), tf.device("/gpu:0"):
    values = tf.placeholder(tf.float32, [6])
    product = tf.matmul(tf.reshape(values, [2, 3]), tf.reshape(values, [3, 2]))
    result = tf.Session(config=strict).run(product, {values: [1, 2, 3, 4, 5, 6]})
assert result.tolist() == [[22, 28], [49, 64]], result
PYTHON
