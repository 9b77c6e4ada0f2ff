// The library that a user could call instead.
#pragma once

/// NPP's time for a convolution with clamped edges on an n x n image. `taps` is on the device.
double nppMilliseconds(int radius, const float *taps, const float *in, float *out, int n);
