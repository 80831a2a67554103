C     Fortran 77: COMMON, a work array, a statement function and GO TO.
C     REQUIRES: flang
C     RUN: %cotan_fortran -O2 %s -o %t && %t
      PROGRAM OLD
      USE COTAN
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      COMMON /PARS/ N, ALPHA, BETA(2)
      DIMENSION X(3), DX(3), W(3), DBETA(2)
      EXTERNAL TOTAL
      DATA X /1D0, 2D0, 3D0/, DX /3*0D0/, DBETA /2*0D0/, DALPHA /0D0/
      N = 3
      ALPHA = 2
      BETA(1) = 5
      BETA(2) = 7
      CALL COTAN_DUP(X, DX)
      CALL COTAN_DUP(ALPHA, DALPHA)
      CALL COTAN_DUP(BETA, DBETA)
      CALL COTAN_GRAD(TOTAL)
      Y = TOTAL(X, W)
      PRINT '(7F7.1)', Y, DX, DALPHA, DBETA
      IF (Y .NE. 196 .OR. DALPHA .NE. 98) STOP 1
      IF (ANY(DX .NE. 28*X) .OR. ANY(DBETA .NE. (/0, 28/))) STOP 2
      END

      DOUBLE PRECISION FUNCTION TOTAL(X, W)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      COMMON /PARS/ N, ALPHA, BETA(2)
      COMMON /WORK/ S
      DIMENSION X(*), W(*)
      SQ(T) = ALPHA*T*T
      DO 10 I = 1, N
         W(I) = SQ(X(I))
   10 CONTINUE
      S = 0
      I = N
   20 S = S + W(I)
      I = I - 1
      IF (I) 30, 30, 20
   30 TOTAL = S
     &      * BETA(2)
      END
