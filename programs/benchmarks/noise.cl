// Calls, two deep: octaves of value noise.

__attribute__((noinline)) float lattice(int x, int y) {
    uint h = x * 0x9e3779b1u ^ y * 0x85ebca77u;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return ((h ^ h >> 13) >> 8) * 0x1p-24f;
}

__attribute__((noinline)) float value_noise(float x, float y) {
    int column = x, row = y;
    float u = x - column, v = y - row;
    u = u * u * (3.0f - 2.0f * u);
    v = v * v * (3.0f - 2.0f * v);
    float top = mix(lattice(column, row), lattice(column + 1, row), u);
    float bottom = mix(lattice(column, row + 1), lattice(column + 1, row + 1), u);
    return mix(top, bottom, v);
}

kernel void noise(global float *out, uint width, uint octaves) {
    uint x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f, frequency = 0x1p-8f, amplitude = 0.5f;
    for (uint octave = 0; octave < octaves; octave++) {
        sum += amplitude * value_noise(x * frequency, y * frequency);
        frequency *= 2.0f;
        amplitude *= 0.5f;
    }
    out[y * width + x] = sum;
}
