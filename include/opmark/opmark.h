/* All of libopmark. */
#ifndef OPMARK_OPMARK_H
#define OPMARK_OPMARK_H

#include <opmark/activation.h>
#include <opmark/attention.h>
#include <opmark/core.h>
#include <opmark/cuda.h>
#include <opmark/fft.h>
#include <opmark/matmul.h>
#include <opmark/norm.h>
#include <opmark/pooling.h>
#include <opmark/quant.h>
#include <opmark/random.h>
#include <opmark/scan.h>
#include <opmark/spatial.h>
#include <opmark/team.h>
#include <opmark/transpose.h>

#endif
