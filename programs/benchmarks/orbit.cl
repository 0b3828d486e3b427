// Double precision, with a division and a square root: leapfrog steps of satellites around one mass.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void orbit(global double2 *positions, global const double *speeds, double dt, uint steps) {
    uint id = get_global_id(0);
    double2 position = (double2)(1.0, 0.0), velocity = (double2)(0.0, speeds[id]);
    for (uint step = 0; step < steps; step++) {
        position += velocity * (0.5 * dt);
        double r2 = position.x * position.x + position.y * position.y;
        velocity -= position * (dt / (r2 * sqrt(r2)));
        position += velocity * (0.5 * dt);
    }
    positions[id] = position;
}
