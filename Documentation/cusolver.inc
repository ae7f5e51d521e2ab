.. SPDX-License-Identifier: MIT
.. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.

These 275 functions work. Braces stand for each of their choices, as in a shell::

    cusolverDnCreate cusolverDnDestroy cusolverDnSetStream cusolverDnGetStream cusolverGetVersion
    cusolverGetProperty cusolverDnCreateParams cusolverDnCreateSyevjInfo cusolverDnCreateGesvdjInfo
    cusolverDnDestroyParams cusolverDnDestroy{Syevj,Gesvdj}Info cusolverDnSetAdvOptions
    cusolverDnX{syevj,gesvdj}Set{Tolerance,MaxSweeps,SortEig}
    cusolverDnSet{DeterministicMode,MathMode,EmulationStrategy}
    cusolverDnGet{DeterministicMode,MathMode} cusolverDnGetEmulationStrategy
    cusolverDnX{syevj,gesvdj}GetResidual cusolverDnX{syevj,gesvdj}GetSweeps
    cusolverDn{S,D,C,Z}{potrf,potri,lauum}{,_bufferSize} cusolverDn{S,D,C,Z}potrs
    cusolverDn{S,D,C,Z}potrfBatched cusolverDn{S,D,C,Z}potrsBatched
    cusolverDn{S,D,C,Z}getrf{,_bufferSize} cusolverDn{S,D,C,Z}getrs cusolverDn{S,D,C,Z}laswp
    cusolverDn{S,D,C,Z}{sytrf,sytri}{,_bufferSize} cusolverDn{S,D,C,Z}geqrf{,_bufferSize}
    cusolverDn{Sor,Dor,Cun,Zun}gqr{,_bufferSize} cusolverDn{Sor,Dor,Cun,Zun}mqr{,_bufferSize}
    cusolverDn{S,D,C,Z}gebrd{,_bufferSize} cusolverDn{Sor,Dor,Cun,Zun}gbr{,_bufferSize}
    cusolverDn{Ssy,Dsy,Che,Zhe}trd{,_bufferSize} cusolverDn{Sor,Dor,Cun,Zun}gtr{,_bufferSize}
    cusolverDn{Sor,Dor,Cun,Zun}mtr{,_bufferSize}
    cusolverDn{Ssy,Dsy,Che,Zhe}{evd,evdx,evj}{,_bufferSize}
    cusolverDn{Ssy,Dsy,Che,Zhe}{gvd,gvdx,gvj}{,_bufferSize}
    cusolverDn{Ssy,Dsy,Che,Zhe}evjBatched{,_bufferSize} cusolverDn{S,D,C,Z}gesvd{,_bufferSize}
    cusolverDn{S,D,C,Z}gesvdj{,_bufferSize} cusolverDn{S,D,C,Z}gesvdjBatched{,_bufferSize}
    cusolverDn{S,D,C,Z}gesvdaStridedBatched{,_bufferSize} cusolverDnX{potrf,trtri}{,_bufferSize}
    cusolverDnXpotrs cusolverDnXgetrf{,_bufferSize} cusolverDnX{getrs,sytrs,sytrs_bufferSize}
    cusolverDnXgeqrf{,_bufferSize} cusolverDnXlarft{,_bufferSize} cusolverDnXsyevd{,_bufferSize}
    cusolverDnXsyevdx{,_bufferSize} cusolverDnXsyevBatched{,_bufferSize}
    cusolverDnXgeev{,_bufferSize} cusolverDnXgesvd{,_bufferSize} cusolverDnXgesvdp{,_bufferSize}

The others do not:

* ``cusolverDnCCgels`` and 95 more: iterative refinement is not forwarded.
* ``cusolverDnGetEmulationSpecialValuesSupport`` and 17 more: it is not forwarded.
* ``cusolverDnLoggerForceDisable`` and 5 more: it would have the host's library write files, or call
  the guest's code.
* ``cusolverRfAccessBundledFactorsDevice`` and 197 more: only the dense routines are forwarded.
