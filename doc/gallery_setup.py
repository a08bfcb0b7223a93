"""The gallery's order, which is that of the lectures, and its animations."""

from pathlib import Path

from matplotlib import pyplot
from sphinx_gallery.scrapers import figure_rst
from sphinx_gallery.sorting import FunctionSortKey

from skedu.plot import FitAnimation

#: A page that is not listed comes last in its section.
ORDER = {
    "tree": "titanic depth",
    "naive_bayes": "gaussian words evidence",
    "neighbors": "choosing_k",
    "linear_model": "losses least_squares learning_rate kinds_of_descent ridge discussion_board "
    "logistic_regression separability",
    "kernels": "kernel_lift mercer",
    "svm": "margins kernels tube",
    "neural_network": "activations linear_layers computational_graph watch_it_learn regularisers "
    "cnn_layers edge_filters digits forecasting long_memory next_character",
    "ensemble": "forest committees adaboost gradient_boosting cascade",
    "in_practice": "drop_in grid_search all_classifiers",
    "scale_out": "",
}


def place(path):
    """Where a page's script comes among all of them."""
    name = Path(path).stem.removeprefix("plot_")
    pages = " ".join(ORDER.values()).split()
    return pages.index(name) if name in pages else len(pages), name


def section_order(folder):
    return list(ORDER).index(Path(folder).name)


page_order = FunctionSortKey(place)


def save_animations(block, block_vars, gallery_conf):
    """Show animations as GIFs, because matplotlib's player fetches its icons from the web."""
    paths = []
    for value in block_vars["example_globals"].values():
        if isinstance(value, FitAnimation) and pyplot.fignum_exists(value.figure.number):
            paths.append(str(Path(next(block_vars["image_path_iterator"])).with_suffix(".gif")))
            value.save(paths[-1], dpi=90)
            pyplot.close(value.figure)
    return figure_rst(paths, gallery_conf["src_dir"], "An animation of the fit")
