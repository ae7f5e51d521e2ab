.. SPDX-License-Identifier: MIT
.. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.

These 35 functions work. Braces stand for each of their choices, as in a shell::

    cufftCreate cufftDestroy cufftGetVersion cufftGetProperty cufftSetAutoAllocation cufftMakePlan1d
    cufftMakePlan2d cufftMakePlan3d cufftMakePlanMany{,64} cufftXtMakePlanMany cufftPlan1d
    cufftPlan2d cufftPlan3d cufftPlanMany cufftGetSize1d cufftGetSize2d cufftGetSize3d
    cufftGetSizeMany cufftGetSizeMany64 cufftXtGetSizeMany cufftEstimate1d cufftEstimate2d
    cufftEstimate3d cufftEstimateMany cufftGetSize cufftSetStream cufftSetWorkArea cufftXtExec
    cufftExecC2C cufftExecZ2Z cufftExecR2C cufftExecD2Z cufftExecC2R cufftExecZ2D

The others do not:

* ``cufftGetPlanPropertyInt64`` and 3 more: it is not forwarded.
* ``cufftXtClearCallback`` and 3 more: it would link the guest's code into the host's library.
* ``cufftXtExecDescriptor`` and 12 more: a plan is for one device.
