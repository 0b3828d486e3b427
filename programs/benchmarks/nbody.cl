// Float: the pull of every body on every other. A body is its position and, in w, its mass.

kernel void nbody(global float4 *accelerations, global const float4 *bodies, uint count, float softening) {
    uint id = get_global_id(0);
    float3 here = bodies[id].xyz, sum = 0.0f;
    for (uint other = 0; other < count; other++) {
        float4 body = bodies[other];
        float3 d = body.xyz - here;
        float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
        sum += d * (body.w * inverse * inverse * inverse);
    }
    accelerations[id] = (float4)(sum, 0.0f);
}
