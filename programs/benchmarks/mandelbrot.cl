// Divergent float: escape times over the upper half of the Mandelbrot set.

// Escape times are compared exactly, so every compiler must round alike.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global uint *times, uint width, float pixel, uint limit) {
    uint column = get_global_id(0), row = get_global_id(1), time = 0;
    float cx = column * pixel - 2.0f, cy = row * pixel, x = 0.0f, y = 0.0f;
    while (time < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        time++;
    }
    times[row * width + column] = time;
}
