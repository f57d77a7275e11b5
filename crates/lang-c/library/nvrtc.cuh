// What only NVRTC's programs have.

float pow(float, int) LIBDEVICE(powif);
double pow(double, int) LIBDEVICE(powi);
