#pragma once
#include <cstdlib>
#define KNOB(name, value) inline const double name = std::getenv(#name) ? std::atof(std::getenv(#name)) : value
KNOB(IT,12); KNOB(OM,.8); KNOB(STOP,6); KNOB(W0,.1); KNOB(SW,12); KNOB(SW0,30); KNOB(MOM,.2); KNOB(SHIFT,.2); KNOB(INF,.01);
KNOB(REF,.85); KNOB(RG,.3); KNOB(TH,.9); KNOB(RETRY,.7); KNOB(RG2,10); KNOB(BAND,6); KNOB(BR,2); KNOB(FIX1,0); KNOB(EM,50); KNOB(E4,.1);
KNOB(INFL,1); KNOB(PERS,1); KNOB(X1,0); KNOB(X2,1); KNOB(X3,0);
inline long C1,C2,C3,C4,C5;
