#!/bin/bash
# Trains TensorFlow 0.7's example on the four MNIST files, which are inputs of the test.
mkdir data
for name in {train,t10k}-{images-idx3,labels-idx1}; do
    cp "$name" "data/$name-ubyte.gz"
done
python -m tensorflow.models.image.mnist.convolutional 2>&1 | tee log
# The example would train on the CPU just as well.
grep -qF 'Creating TensorFlow device (/gpu:0)' log
