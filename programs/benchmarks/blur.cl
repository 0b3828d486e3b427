// Stencil over bytes: a square convolution of a grey image, clamped at its edges.

kernel void blur(global float *out, global const uchar *image, constant float *weights, int width,
                 int height, int radius) {
    int x = get_global_id(0), y = get_global_id(1), tap = 0;
    float sum = 0.0f;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, height - 1);
        for (int dx = -radius; dx <= radius; dx++)
            sum += weights[tap++] * image[row * width + clamp(x + dx, 0, width - 1)];
    }
    out[y * width + x] = sum;
}
