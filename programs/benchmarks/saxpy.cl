// Streaming, with very short waves. Each row of the grid does the same pass again, and stands for one
// launch of many: a single pass would take less time than reading the input files.

kernel void saxpy(global float *out, global const float *x, global const float *y, float a, uint n) {
    uint i = get_global_id(0);
    if (i < n)
        out[i] = a * x[i] + y[i];
}
