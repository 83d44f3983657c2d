def choose_k(points, plain, graphs, say, n_clusters, seed):
    return min(3, len(points)), {}
