import cv2
import numpy as np
from rapidocr import RapidOCR

page = np.full((120, 520, 3), 255, np.uint8)
cv2.putText(page, "Where it ran", (20, 80), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 4)
print(*RapidOCR()(page).txts)
