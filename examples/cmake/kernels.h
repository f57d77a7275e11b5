#pragma once

// Replaces each x on the device with c[0] + c[1] x + c[2] x².
void evaluate(const float (&c)[3], float *values, int count);

// The root of the sum of squares of values on the device.
float length(const float *values, int count);
