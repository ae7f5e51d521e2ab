.. SPDX-License-Identifier: MIT
.. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.

These 20 functions work. Braces stand for each of their choices, as in a shell::

    curandCreateGenerator curandCreateGeneratorHost curandDestroyGenerator curandGetVersion
    curandGetProperty curandSetStream
    curandSet{PseudoRandomGeneratorSeed,GeneratorOffset,GeneratorOrdering}
    curandSetQuasiRandomGeneratorDimensions curandGenerateSeeds
    curandGenerate{,LongLong,Uniform,UniformDouble} curandGenerate{Normal,LogNormal}{,Double}
    curandGeneratePoisson

The others do not:

* ``curandCreatePoissonDistribution`` and 5 more: it makes tables for cuRAND's device API, and is
  not forwarded.
* ``curandGenerateBinomial`` and 2 more: it is not forwarded.
