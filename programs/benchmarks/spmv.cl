// Gather: a sparse matrix in compressed rows times a batch of vectors, one for each row of the grid.

kernel void spmv(global float *products, global const uint *row_starts, global const uint *columns,
                 global const float *values, global const float *vectors, uint n) {
    uint row = get_global_id(0), batch = get_global_id(1);
    global const float *vector = vectors + batch * n;
    float sum = 0.0f;
    for (uint i = row_starts[row]; i < row_starts[row + 1]; i++)
        sum += values[i] * vector[columns[i]];
    products[batch * n + row] = sum;
}
