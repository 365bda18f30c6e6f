/* The switches that all processes of one launcher share. Call these only while capturing(CAPTURE_LIFE). */
#pragma once

#include "core/record/recorder.h"

/* The switch of --paused and --toggle-signal. */
void recording_pause(bool paused);
/* Narrows the mask that the run began with, or widens it again. */
void recording_mask(uint32_t capture);
/* Has the launcher pack everything so far. It does not wait for that. */
void recording_flush(void);

/* Puts the run's settings on record, if no process has yet. They must be the recorder's first definitions. */
void settings_define(struct recorder *recorder);
