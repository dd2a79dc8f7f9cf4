"""The peer for outlines: elliptic Fourier descriptors, after aligning the outlines and their starting points."""

import numpy as np

POINTS = 256


def resampled(ring):
    """At equal steps and anticlockwise, as complex numbers."""
    z = np.append(ring @ [1, 1j], ring[0] @ [1, 1j])
    z = z if (z[:-1].conj() * z[1:]).imag.sum() > 0 else z[::-1]
    along = np.append(0, np.abs(np.diff(z)).cumsum())
    return np.interp(np.arange(POINTS) / POINTS * along[-1], along, z)


def aligned_descriptors(rings, order):
    """Rows of 4·order numbers, and each outline's (factor, centre).

    Generalised Procrustes analysis finds the rotation and the starting point together, by cross-correlation.
    """
    outlines = np.array([resampled(ring) for ring in rings])
    centres, sizes = outlines.mean(axis=1), outlines.std(axis=1)
    spectra = np.fft.fft((outlines - centres[:, None]) / sizes[:, None]) / POINTS
    harmonics, mean = np.fft.fftfreq(POINTS, 1 / POINTS), spectra[0]
    for _ in range(10):
        matches = np.fft.ifft(spectra * mean.conj(), axis=1)
        starts = np.abs(matches).argmax(axis=1)
        turns = np.exp(1j * np.angle(matches[np.arange(len(rings)), starts]))
        aligned = spectra * np.exp(2j * np.pi * np.outer(starts, harmonics) / POINTS) / turns[:, None]
        mean = aligned.mean(axis=0)
    kept = np.ascontiguousarray(aligned[:, np.r_[1 : order + 1, -order:0]])
    return kept.view(float), np.column_stack([sizes * turns, centres])


def outline_of(descriptors, pose):
    order, spectrum = len(descriptors) // 4, np.zeros(POINTS, complex)
    spectrum[np.r_[1 : order + 1, -order:0]] = np.ascontiguousarray(descriptors).view(complex)
    z = np.fft.ifft(spectrum) * POINTS * pose[0] + pose[1]
    return np.column_stack([z.real, z.imag])
